#define DOCTEST_CONFIG_IMPLEMENT
#include <doctest/doctest.h>

#include "elsa/core/Log.h"
#include "elsa/ml/compile/Network.h"

int main(int count, char** arguments) {
    elsa::setLogLevel(elsa::LogLevel::Error);
    elsa::ml::detail::poisonArenas(true);
    return doctest::Context(count, arguments).run();
}
