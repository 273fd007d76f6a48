"""What counts as a piece of a secret, and what is left alone."""

import base64
import html
import json
import random
import string
from urllib.parse import quote, quote_plus

import pytest

from autoupdate.base import redact as masking
from autoupdate.base.errors import Error
from autoupdate.base.fragments import Fragments
from autoupdate.base.redact import excerpt, redact, register

SPELLINGS = {
    "plain": str,
    "upper": str.upper,
    "lower": str.lower,
    "quoted": quote_plus,
    "quoted three times": lambda text: quote(quote(quote_plus(text))),
    "every byte quoted": lambda text: "".join(f"%{byte:02x}" for byte in text.encode()),
    "json": lambda text: json.dumps(text)[1:-1],
    "json twice": lambda text: json.dumps(json.dumps(text)[1:-1].replace("/", "\\/"))[1:-1],
    "html": html.escape,
    "html of json": lambda text: html.escape(json.dumps(text)[1:-1]),
    "entities": lambda text: "".join(f"&#{ord(character)};" for character in text),
    "csv": lambda text: text.replace('"', '""'),
    "markdown": lambda text: text.replace("|", "\\|"),
    "bytes": lambda text: repr(text.encode())[2:-1],
    "header": lambda text: text.encode().decode("latin-1"),
    "hex": lambda text: text.encode().hex(),
}


@pytest.fixture(autouse=True)
def no_secrets(monkeypatch):
    monkeypatch.setattr(masking, "_registered", set())
    monkeypatch.setattr(masking, "_secrets", Fragments(8))
    monkeypatch.setattr(masking, "_long_stretches", Fragments(16))


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_any_eight_characters_are_masked_in_any_spelling(spelling):
    dice = random.Random(spelling)
    for _ in range(40):
        secret = "".join(dice.choices(string.ascii_letters + string.digits + '|+/=&"<é😀', k=dice.randint(8, 80)))
        register(secret)
        start = dice.randint(0, len(secret) - 8)
        piece = secret[start : dice.randint(start + 8, len(secret))]
        before = "." * dice.randint(0, 20)
        assert redact(f"{before}{SPELLINGS[spelling](piece)}, then") == f"{before}***, then", (secret, piece)


@pytest.mark.parametrize("before", ["", "a", "me:x", "user:"])
def test_a_secret_is_found_inside_longer_base64(before):
    register("Zk3+9fQ/x7LmP2vR8sT1")
    masked = redact(base64.b64encode(f"{before}Zk3+9fQ/x7LmP2vR8sT1 and on".encode()).decode())
    assert "***" in masked and len(masked) < 25


def test_a_short_secret_is_masked_when_whole_and_a_tiny_one_never():
    register("x7Lm2v")
    register("true")
    assert redact("X7LM2V x7Lm2 true") == "*** x7Lm2 true"


@pytest.mark.parametrize(
    ("secret", "hidden"),
    [
        ("https://www.example.org/download/population.csv?format=geojson&api_key=opensesame", "opensesame"),
        ("https://hooks.example.org/services/T0a9/xY7kQ2mN8pL4", "xY7kQ2mN"),
        ("postgresql://reader:open%20sesame@db.example.org/population?sslmode=require", "open sesame"),
        ("Server=db.example.org;Database=population;Password=opensesame;", "opensesame"),
        ("host=db.example.org dbname=population password='open sesame'", "open sesame"),
    ],
)
def test_of_an_address_only_the_ordinary_words_are_left(secret, hidden):
    register(secret)
    harmless = "See https://www.example.com, postgresql://localhost or the Database; download population as required."
    assert redact(harmless) == harmless
    assert redact(f"({hidden})") == "(***)"
    assert redact(secret) in ("https://www.***", "https://***", "postgresql://***", "***")


def test_an_address_or_indentation_inside_a_key_file_masks_no_other_text():
    register('{\n          "uri": "https://login.example.org",\n          "key": "Zk39fQx7LmP2"\n}')
    assert redact("https://www.other.net          Zk39fQx7") == "https://www.other.net          ***"


def test_an_excerpt_is_masked_before_it_is_cut():
    register("Zk39fQx7LmP2vR8sT1")
    assert excerpt("key Zk39fQx7LmP2vR8sT1" + "x" * 1000, 9) == "key ***"
    assert excerpt("abcdef Zk39fQx7LmP2vR8sT1", 5) == "abcde"


def test_an_error_keeps_our_words_and_loses_a_token():
    register("autoupdate")
    register("autoupdate-Zk39fQx7")
    error = Error("got autoupdate-Zk39fQx7. Run `autoupdate put`.", private="autoupdate")
    assert (str(error), error.private) == ("got ***. Run `autoupdate put`.", "***")
