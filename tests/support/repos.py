"""Real git repositories with fixed dates, so that commit ids repeat."""

import os
import subprocess
from datetime import UTC, datetime, timedelta

START = datetime(2024, 1, 1, tzinfo=UTC)


class RepoBuilder:
    def __init__(self, path):
        self.path = path
        self.now = START
        self.author = "Ada"
        path.mkdir(parents=True)
        self.git("init", "--quiet", "--initial-branch=main", "--template=")

    def git(self, *arguments):
        env = dict(os.environ)
        for who in ("AUTHOR", "COMMITTER"):
            env |= {f"GIT_{who}_NAME": self.author, f"GIT_{who}_EMAIL": "a@example.org"}
            env[f"GIT_{who}_DATE"] = self.now.isoformat()
        # Else every commit starts one more process.
        command = ["git", "-c", "maintenance.auto=false", *map(str, arguments)]
        done = subprocess.run(command, cwd=self.path, env=env, capture_output=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.decode(errors="replace").strip()

    def write(self, files):
        """Text, bytes, or None to delete."""
        for name, content in files.items():
            path = self.path / name
            if content is None:
                path.unlink()
            else:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content.encode() if isinstance(content, str) else content)

    def commit(self, message, files):
        self.write(files)
        self.now += timedelta(days=1)
        self.git("add", "--all", "--force")
        self.git("commit", "--quiet", "--allow-empty", "--cleanup=whitespace", "-m", message)
        return self.head

    def append(self, message, additions):
        return self.commit(
            message, {name: (self.path / name).read_text() + text for name, text in additions.items()}
        )

    def merge(self, branch, message):
        self.now += timedelta(days=1)
        self.git("merge", "--quiet", "--no-ff", "-m", message, branch)
        return self.head

    @property
    def head(self):
        return self.git("rev-parse", "HEAD")


SHOP = {
    "README.md": "# Shop\nA basket, a checkout and shipping.\n",
    "LICENSE": "Permission is hereby granted, free of charge, to any person obtaining a copy of this software.\n"
    "The above copyright notice and this permission notice shall be included in all copies.\n",
    "shop/__init__.py": "",
    "shop/basket.py": "from shop.prices import apply_discount\n\n\nclass Basket:\n"
    "    def basket_total(self):\n        return apply_discount(sum(self.items))\n",
    "shop/prices.py": "def apply_discount(amount):\n    return amount * 0.9\n\n\n"
    "def round_cents(amount):\n    return round(amount, 2)\n",
    "shop/shipping.py": "def shipping_cost(weight):\n    return weight * 4\n",
    "tests/test_basket.py": "from shop.basket import Basket\n\n\ndef test_basket_total():\n    assert Basket()\n",
    "tests/test_shipping.py": "from shop.shipping import shipping_cost\n\n\n"
    "def test_shipping_cost():\n    assert shipping_cost(1) == 4\n",
}


def shop_history(repo):
    return [
        repo.commit("Open the shop", SHOP),
        repo.append("Ship abroad", CUSTOMS),
        repo.append(
            "Empty a basket", {"shop/basket.py": "\n    def empty(self):\n        self.items = []\n"}
        ),
    ]


CUSTOMS = {"shop/shipping.py": "\n\ndef customs_fee():\n    return 7\n"}
CUSTOMS_TEST = {"tests/test_shipping.py": "\n\ndef test_customs():\n    assert customs_fee() == 7\n"}

_TOPICS = (
    "coupon",
    "invoice",
    "parcel",
    "refund",
    "voucher",
    "loyalty",
    "gift",
    "tariff",
    "receipt",
    "courier",
)


def feature_history(repo, topics=_TOPICS[:4]):
    """One change for each topic, with a test that fails without it. No file's name gives it away."""
    files = dict(SHOP)
    for topic in topics:
        files[f"shop/{topic[::-1]}.py"] = f"def {topic}_base():\n    return 1\n"
        files[f"tests/test_{topic[1:]}.py"] = f"from shop.{topic[::-1]} import *\n"
    repo.commit("Open the shop", files)
    return [
        repo.append(
            f"Charge customers the {topic} surcharge {_TOPICS[-number]}wise",
            {
                f"shop/{topic[::-1]}.py": f"\n\ndef {topic}_surcharge():\n    return {number}\n",
                f"tests/test_{topic[1:]}.py": f"\n\ndef test_it():\n    assert {topic}_surcharge() == {number}\n",
            },
        )
        for number, topic in enumerate(topics, 1)
    ]
