"""Write the made-up tables of one of the manual's jobs: loans, policies, houses or customers.

NAME.csv is for training, and NAME_later.csv holds later rows.
"""

import sys

import numpy as np
import pandas as pd

rng = np.random.default_rng(0)


def loans(n):
    income = (rng.lognormal(3.6, 0.4, n)).round()
    years, arrears = rng.integers(0, 25, n), rng.random(n) < 0.15
    home = rng.choice(["owner", "rent", "parents"], n, p=[0.5, 0.35, 0.15])
    risk = -0.9 + 1.5 * arrears + 0.8 * (home == "rent") - 1.1 * (years > 3) - 0.9 * (income > 30)
    income[rng.random(n) < 0.05] = np.nan
    status = np.where(rng.logistic(size=n) < risk, "bad", "good")
    branch = rng.choice(["north", "south"], n)
    columns = {"income": income, "years_employed": years, "home": home, "arrears": arrears}
    return columns | {"branch": branch, "status": status}


def policies(n):
    age, zone = rng.integers(18, 75, n), rng.choice(["city", "town", "country"], n)
    power, years = rng.integers(3, 20, n) * 10, rng.uniform(0.05, 2, n).round(2)
    rate = 0.12 * np.where(age <= 25, 3, 1) * np.where(zone == "city", 1.8, 1)
    claims = rng.poisson(rate * years)
    cost = rng.gamma(2 * claims, 600 * np.where(power > 120, 2, 1)).round()
    return {
        "age": age,
        "zone": zone,
        "power": power,
        "years": years,
        "claims": claims,
        "cost": cost,
    }


def houses(n):
    area, garage = rng.integers(40, 220, n), rng.random(n) < 0.6
    district = rng.choice(["centre", "harbour", "suburb"], n)
    usual = 90_000 * 1.008**area * np.where(district == "suburb", 0.75, 1) * 1.1**garage
    price = (usual * rng.gamma(60, 1 / 60, n)).round(-2)
    return {"area": area, "district": district, "garage": garage, "price": price}


def customers(n, late_effect=0.0):
    months, calls = rng.integers(1, 72, n), rng.poisson(1.2, n)
    plan, paper = rng.choice(["monthly", "yearly"], n), rng.random(n) < 0.3
    risk = -2.6 + 2.2 * ((plan == "monthly") & (months <= 12)) + 1.5 * (calls > 2)
    left = np.where(rng.logistic(size=n) < risk + late_effect * paper, "yes", "no")
    return {"months": months, "plan": plan, "calls": calls, "paper_bill": paper, "left": left}


JOBS = {
    "loans": lambda: (loans(3000), loans(1000)),
    "policies": lambda: (policies(6000), policies(2000)),
    "houses": lambda: (houses(1500), houses(500)),
    "customers": lambda: (customers(3000), customers(3000, late_effect=1.4)),
}
if sys.argv[1:] not in [[name] for name in JOBS]:
    sys.exit(f"Name one of {', '.join(JOBS)}.")
first = 1
for suffix, columns in zip(["", "_later"], JOBS[sys.argv[1]](), strict=True):
    table = pd.DataFrame(columns).convert_dtypes()
    table.index += first
    table.to_csv(f"{sys.argv[1]}{suffix}.csv", index_label="id")
    first += len(table)
