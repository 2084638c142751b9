"""The README's three tables. A customer has churned if any of their orders was returned."""

import numpy as np
import pandas as pd


def customers(signups=False):
    rng, size = np.random.default_rng(0), 120
    people = pd.DataFrame({"customer_id": [f"C{i}" for i in range(size)], "plan": ["basic", "pro"] * (size // 2)})
    people["fee"] = np.where(people["plan"] == "pro", 30, 10) + rng.random(size).round(2)
    people.loc[::10, "plan"] = people.loc[5::10, "fee"] = None
    orders = pd.DataFrame({"order_id": range(600), "customer_id": np.resize(people["customer_id"], 600)})
    orders["product_id"], orders["returned"] = rng.integers(20, size=600), rng.choice(["yes", "no"], 600, p=[0.1, 0.9])
    orders["order_date"] = pd.date_range("2023-01-01", periods=600)
    returning = people["customer_id"].isin(orders.loc[orders["returned"] == "yes", "customer_id"])
    people["churned"] = np.where(returning, "yes", "no")
    if signups:
        people["signup_date"] = pd.date_range("2022-01-01", periods=size)
    products = pd.DataFrame({"product_id": range(20), "price": rng.integers(5, 90, 20)})
    return {"customers": people, "orders": orders, "products": products}


def write_customers(folder, signups=False):
    folder.mkdir()
    for name, table in customers(signups).items():
        table.to_csv(folder / f"{name}.csv", index=False)
    return folder
