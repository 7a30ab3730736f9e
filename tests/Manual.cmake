# Turns the C++ blocks of a page into one program, in which each block sees the variables of those before it. A block
# that starts with #include, struct or class stands before main.
cmake_minimum_required(VERSION 3.25)
file(READ ${PAGE} rest)
set(head "#include <elsa/elsa.h>\n#include <iostream>\nnamespace ml = elsa::ml;\n")
set(body "")
while(TRUE)
    string(FIND "${rest}" "```cpp\n" start)
    if(start LESS 0)
        break()
    endif()
    math(EXPR start "${start} + 7")
    string(SUBSTRING "${rest}" ${start} -1 rest)
    string(FIND "${rest}" "```" length)
    string(SUBSTRING "${rest}" 0 ${length} code)
    if(code MATCHES "^(#include|struct|class) ")
        string(APPEND head "${code}")
    else()
        string(APPEND body "${code}")
    endif()
endwhile()
if(body STREQUAL "")
    message(FATAL_ERROR "${PAGE} has no C++ block to run")
endif()
# The pages read scan.h5 and write beside it.
file(WRITE ${OUTPUT} "${head}int main() {
std::filesystem::remove_all(\"${OUTPUT}.files\");
std::filesystem::create_directories(\"${OUTPUT}.files\");
std::filesystem::current_path(\"${OUTPUT}.files\");
elsa::simulateToFiles(\"scan.h5\", {}, {.size = 32, .slices = 4});
${body}}\n")
