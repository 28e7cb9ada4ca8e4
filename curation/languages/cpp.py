"""C++."""

from curation.languages.language import FileNames, Language
from curation.languages.minor import TEST_CLASS

LANGUAGE = Language(
    name="C++",
    extensions=("cc", "cpp", "cxx", "hh", "hpp", "hxx", "ipp", "inl", "tpp", "cppm"),
    files=FileNames(
        tests=r"(?:test_.*|.*[-_.](?:tests?|unittest))\.(?:cc|cpp|cxx)",
        test_classes=rf"{TEST_CLASS}\.(?:cc|cpp|cxx)",
        test_helpers=r".*\.(?:hh|hpp|hxx|ipp|inl|tpp)",
        test_markers=r"\b(?:\w*TEST\w*|SCENARIO|main|static_assert)\s*\(",
        generated=r".*\.pb\.cc|.*amalgamat\w+\.[ch](?:pp)?",
        build_scripts=r"conanfile\.\w+|vcpkg\.json",
        vendored_folders=("gtest", "gmock", "googletest", "googlemock"),
    ),
)
