"""C, C++, C#, Kotlin, Ruby and PHP, each through symbols, imports, frames, twins and edits."""

import time

import pytest

from curation.corpus.syntax import definitions, dialect_of
from curation.languages.language import Frame
from curation.logs.frames import find_frames, is_library
from curation.logs.paths import shorten_paths
from curation.mining.anchors import passive_lines
from curation.mining.edits import code_lines, declared_names, names_in, without_modifiers
from curation.retrieval.file_facts import FileFacts, count_terms, whole_term
from curation.retrieval.imports import imported_paths
from curation.retrieval.related_files import import_pairs, subject_of

SYMBOLS = [
    (
        "a.c",
        "#define TWICE(x) (2 * x)\nstruct cart { int n; };\ntypedef int (*visit)(int);\n"
        "int declared(void);\nstatic char **names(struct cart *c) { return 0; }\n",
        "TWICE cart visit names",
    ),
    (
        "a.h",
        "typedef struct {\n  int n;\n} cart;\nstatic inline int total(cart *new) { return 0; }\n",
        "cart total",
    ),
    ("a.h", "namespace shop {\nclass Cart {\n  int size() const { return 0; }\n};\n}\n", "Cart size"),
    ("a.h", "BEGIN_NAMESPACE\nnamespace detail {\nint total() { return 0; }\n}\n", "total"),
    ("a.hpp", "class EXPORT Cart {\n public:\n  int n;\n};\nusing Id = int;\n", "Cart Id"),
    (
        "a.cpp",
        "int *shop::Cart<T>::add() {}\nCart::~Cart() {}\nItem &Cart::first() {}\ntemplate <> struct Hash<int> {};\n",
        "add ~Cart first Hash",
    ),
    (
        "A.cs",
        "namespace Shop;\nrecord Item(int N);\nclass Cart {\n  int Size { get; }\n  void Add() {\n    void Local() {}\n  }\n}\n",
        "Item Cart Size Add",
    ),
    (
        "A.kt",
        "fun String.slug() = this\nobject Shop {\n  fun open() {}\n}\ninterface Cart\ntypealias Id = Int\n",
        "slug Shop open Cart Id",
    ),
    (
        "a.rb",
        "module Shop\n  class Store::Cart\n    def self.build; end\n    def empty?; end\n  end\nend\n",
        "Shop Cart build empty?",
    ),
    ("a.php", "<?php\n\nfunction total() {}\n\ntrait Sums {\n  function add() {}\n}\n", "total Sums add"),
]


@pytest.mark.parametrize(("path", "text", "names"), SYMBOLS)
def test_symbols(path, text, names):
    assert [definition.name for definition in definitions(text, dialect_of(path))] == names.split()


def test_kotlin_that_ends_in_an_annotation_is_parsed():
    assert definitions("fun a() {}\nval b = 1\n@Cut", "kotlin")[0].name == "a"


def _facts(path, text):
    symbols = frozenset(whole_term(definition.name) for definition in definitions(text, dialect_of(path)))
    return FileFacts(count_terms(text), 0, symbols, [], imported_paths(path, text) or [])


TREE = {
    "src/util.h": "",
    "other/util.h": "",
    "include/shop/cart.h": "",
    "lib/shop/cart.rb": "",
    "lib/shop/json.rb": "",
    "src/Model/Cart.php": "",
    "src/Model/Item.php": "",
    "boot.php": "",
    "Src/My.Shop/Model/Cart.cs": "",
    "Src/My.Shop/Model/Item.cs": "",
    "main/org/shop/Carts.kt": "class Cart\nfun total() = 0\n",
    "main/org/shop/Item.java": "class Item {}\n",
}
IMPORTS = [
    (
        "src/a.c",
        '#include "util.h"\n#  include <shop/cart.h>\n#include <vector>',
        "src/util.h include/shop/cart.h",
    ),
    ("test/a.cc", '#include "../other/util.h"\n// #include "src/util.h"', "other/util.h"),
    ("lib/a.rb", "require 'json'\nrequire 'shop/cart'", "lib/shop/cart.rb"),
    (
        "lib/a.rb",
        "require_relative 'shop/json'\n  autoload :Cart, 'shop/cart'",
        "lib/shop/json.rb lib/shop/cart.rb",
    ),
    (
        "a.php",
        "use Acme\\Shop\\Model\\Cart as C;\nrequire_once __DIR__ . '/boot.php';",
        "src/Model/Cart.php boot.php",
    ),
    ("a.php", "use App\\Model\\{Cart, Item as I};", "src/Model/Cart.php src/Model/Item.php"),
    ("A.cs", "using System;\nusing My.Shop.Model;\nclass A { Cart cart; }", "Src/My.Shop/Model/Cart.cs"),
    ("A.cs", "using static My.Shop.Model.Item;", "Src/My.Shop/Model/Item.cs"),
    (
        "A.kt",
        "import org.shop.total\nimport org.shop.Item.SIZE",
        "main/org/shop/Carts.kt main/org/shop/Item.java",
    ),
    ("A.kt", "import org.shop.*\nval item = Item()", "main/org/shop/Item.java"),
]


@pytest.mark.parametrize(("path", "text", "imported"), IMPORTS)
def test_imports_resolve_to_files(path, text, imported):
    files = {name: _facts(name, content) for name, content in (TREE | {path: text}).items()}
    assert list(import_pairs(files)) == [(path, other) for other in imported.split()]


FRAMES = [
    ("    #0 0x4f5 in cart_add /w/src/cart.c:12:5", "/w/src/cart.c", "cart_add"),
    ("    #1 0x4f5 in void shop::Cart::add(int, char) src/cart.cc:12:5", "src/cart.cc", "shop::Cart::add"),
    ("    #1 0x4f5 in (anonymous namespace)::add(int) src/cart.cc:12", "src/cart.cc", "add"),
    ("#2  0x00005 in cart_add (c=0x0) at src/cart.c:12", "src/cart.c", "cart_add"),
    ("#0  main () at cart.c:12", "cart.c", "main"),
    ("include/cart.h:12:3: error: expected ';'", "include/cart.h", ""),
    ("test/cart-test.cc:12: Failure", "test/cart-test.cc", ""),
    ("Cart.tests.cpp:12: FAILED:", "Cart.tests.cpp", ""),
    (r"1>C:\w\cart.cpp(12): error C2065: 'n'", "C:/w/cart.cpp", ""),
    (r"   at Shop.Cart.Add(Int32 n) in C:\My Work\Cart.cs:line 12", "C:/My Work/Cart.cs", "Shop.Cart.Add"),
    ("src/Cart.cs(12,5): error CS0103", "src/Cart.cs", ""),
    ("lib/cart.rb:12:in `add'", "lib/cart.rb", "add"),
    ("\tfrom lib/cart.rb:12:in 'block (2 levels) in Cart#add'", "lib/cart.rb", "Cart#add"),
    ("rspec ./spec/cart_spec.rb:12 # Cart adds", "spec/cart_spec.rb", ""),
    ("#0 /w/src/Cart.php(12): Shop\\Item->price()", "/w/src/Cart.php", ""),
    ("Warning: Undefined variable in /w/Cart.php on line 12", "/w/Cart.php", ""),
    ("/w/tests/CartTest.php:12", "/w/tests/CartTest.php", ""),
    (
        "\tat org.shop.CartTest.adds an item(CartTest.kt:12)",
        "org/shop/CartTest.kt",
        "org.shop.CartTest.adds an item",
    ),
    ("e: /w/Cart.kt: (12, 5): Unresolved reference", "/w/Cart.kt", ""),
    ("e: file:///w/Cart.kt:12:5 Unresolved reference", "/w/Cart.kt", ""),
]


@pytest.mark.parametrize(("line", "path", "symbol"), FRAMES)
def test_frames(line, path, symbol):
    assert find_frames(line) == [Frame(path, 12, symbol)]


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("/usr/include/stdio.h", True),
        ("/usr/include/c++/13/bits/stl_vector.h", True),
        ("/home/ann/.nuget/packages/xunit/2.4/Assert.cs", True),
        ("/var/lib/gems/3.1.0/gems/rack-2.2.0/lib/rack.rb", True),
        ("/usr/lib/ruby/3.1.0/set.rb", True),
        ("/srv/shop/vendor/phpunit/phpunit/src/Assert.php", True),
        ("/srv/vendor/shop/src/cart.py", False),
        ("gems/cart/lib/cart.rb", False),
    ],
)
def test_library_folders(path, expected):
    assert is_library(shorten_paths(path)) is expected


@pytest.mark.parametrize(
    "name",
    "cart_spec.rb test_cart.rb CartTests.cs CartFacts.cs CartTest.php cart-test.cc cart_unittest.cc Cart.tests.cpp "
    "test-cart.c cart.h cart-inl.h CartSpec.kt CartIT.kt".split(),
)
def test_twins(name):
    assert subject_of(f"tests/{name}") == subject_of("src/cart.c") == "cart"


@pytest.mark.parametrize(
    ("path", "code", "passive"),
    [
        ("a.c", ["#if A", "# define B 1", "*p = 1;"], ["// a", " * a", "#  include <a.h>", "#pragma once"]),
        ("a.cpp", ["# if A", "import(a);"], ["/* a", "using namespace std;"]),
        ("A.cs", ["#if DEBUG", "using var a = Open();", "[Fact]"], ["#region A", "/// a", "using A.B;"]),
        ("A.kt", ["use { a }"], ["/** A", " * @param a", "import a.B", '@file:Suppress("a")']),
        ("a.rb", ['"cart"', "#{a}", "use Rack::Lint"], ["#a", "=begin", "=end", "require 'a'"]),
        ("a.php", ["#[Route('/')]", "    use Sums;"], ["#a", "// a", "use A\\B;", "<?php"]),
        ("a.py", ["require (a)", "namespace = 1", "autoload(a)"], ["# a"]),
        ("a.js", ["require('a')", "#region = 1"], ["#include <a.h>"]),
    ],
)
def test_comments_and_wiring_are_not_code(path, code, passive):
    assert code_lines([*code, *passive], path) == code


def test_comments_after_code_and_over_many_lines():
    assert code_lines(["$a = 1; # one", "$b = 2; // two"], "a.php") == ["$a = 1;", "$b = 2;"]
    assert passive_lines("a = 1\n=begin\nwords\n=end\nb = 2\n") == {2, 3, 4}


@pytest.mark.parametrize(
    ("path", "declarations", "use"),
    [
        (
            "a.c",
            ["static char *total(int n) {", "#define total 1", "typedef long total;"],
            "return total(n);",
        ),
        ("a.cc", ["std::string Cart::total() const {", "class total : Base {"], "struct total *cart;"),
        ("A.cs", ["public async Task<int> total<T>(T n)", "public int total { get; }"], "return total(n);"),
        (
            "A.kt",
            ["private fun <T> List<T>.total(): Int {", "data class total(", "const val total = 1"],
            "total(n)",
        ),
        ("a.rb", ["def self.total", "class Shop::total", "attr_reader :total"], "puts total"),
        (
            "a.php",
            ["public static function total()", "private ?int $total;", "const total = 1;"],
            "echo total;",
        ),
    ],
)
def test_declarations(path, declarations, use):
    assert [declared_names([line], path) for line in declarations] == [{"total"}] * len(declarations)
    assert not declared_names([use], path)


def test_a_language_keeps_its_words_to_itself():
    assert names_in(["unless total"], "a.rb") == {"total"}
    assert names_in(["unless total"], "a.py") == {"unless", "total"}
    assert without_modifiers("internal fun a()", "A.kt") == "fun a()"
    assert without_modifiers("internal = 1", "a.go") == "internal = 1"


@pytest.mark.parametrize(
    "unit", ["a", "a ", " ", "a.php", "(a", "a::", "public ", "require ", "#0 ", "at a", "\n"]
)
def test_long_lines_take_little_time(unit):
    text = unit * 20_000
    started = time.process_time()
    find_frames(text)
    for path in ("a.c", "A.cs", "A.kt", "a.rb", "a.php"):
        imported_paths(path, text)
        declared_names(code_lines([text], path), path)
    assert time.process_time() - started < 2
