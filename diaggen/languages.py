"""The language of a file, by its suffix in lower case."""

LANGUAGES = {
    **dict.fromkeys((".c", ".cc", ".cp", ".cpp", ".cxx", ".c++", ".cu", ".hip"), "c"),
    **dict.fromkeys((".f90", ".f95", ".f03", ".f08", ".f18", ".cuf"), "fortran"),
    **dict.fromkeys((".f", ".for", ".ftn", ".f77", ".fpp"), "fortran-fixed"),
}
