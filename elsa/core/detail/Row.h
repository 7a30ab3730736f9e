#pragma once

/// A row of a table of kinds, such as the formats: what the function `Type name()` of the kind's own file returns. It
/// declares that function, so the file needs no header.
#define ELSA_ROW(Type, name)                                                                                           \
    [] {                                                                                                               \
        extern Type name();                                                                                            \
        return name();                                                                                                 \
    }()
