"""A small Python project, and changes to it for `wfm prove` to judge."""

TESTS = "python -m pytest -q -p no:cacheprovider"
_PRICE = "def price(count):\n    return count * 3\n"
_TEST = "from shop import price\n\n\ndef test_price():\n    assert price(2) == 6\n"
_DISCOUNT = (
    "def price(count):\n    if count >= 10:\n        return count * 2\n    return count * 3\n"
)

SHOP = {
    "shop.py": _PRICE,
    "test_shop.py": _TEST,
    "specs/meta/wfm.yaml": f"commands: {{test: {TESTS}}}\n",
}
HOLLOW = {"shop.py": _DISCOUNT, "test_shop.py": f"{_TEST}\n\ndef test_many():\n    price(10)\n"}
UNTESTED = {"shop.py": f"{_PRICE}\n\ndef refund(count):\n    return -price(count)\n"}
BROKEN = {"shop.py": _PRICE.replace("3", "4")}
DISCOUNT = {"shop.py": _DISCOUNT}
DISCOUNT_TEST = {
    "test_many.py": "from shop import price\n\n\ndef test_many():\n    assert price(10) == 20\n"
}
FAILING_BEFORE = {"test_old.py": "def test_old():\n    assert 1 == 2\n"}
