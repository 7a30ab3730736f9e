#include "tools/Command.h"

int main(int count, char** arguments) {
    return elsa::cli::runCommand(count, arguments);
}
