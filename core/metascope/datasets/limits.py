"""How much Metascope reads. Anything larger is refused before it is loaded."""

from metascope.errors import InputError

GIGABYTE = 1_000_000_000

LIMITS = {
    "bytes in one file": 2 * GIGABYTE,
    "bytes when unpacked": 4 * GIGABYTE,
    "files": 5_000,
    "columns": 5_000,
    "table cells": 500_000_000,
    "cells in one Excel sheet": 50_000_000,
    "nodes": 20_000_000,
    "edges": 200_000_000,
    "node types": 100,
    "relations": 1_000,
    "numbers in one vector": 50_000,
    "classes": 1_000,
}


def check(where: str, what: str, amount: int) -> None:
    if amount > LIMITS[what]:
        raise InputError(f"{where} has {amount:,} {what}; the limit is {LIMITS[what]:,}.")
