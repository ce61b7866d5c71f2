"""The churn recipe's 40 features in pandas."""

import math

import numpy as np
import pandas as pd

INTERNET_ADD_ONS = (
    "OnlineSecurity",
    "OnlineBackup",
    "DeviceProtection",
    "TechSupport",
    "StreamingTV",
    "StreamingMovies",
)
ONE_HOT_LEVELS = {
    "InternetService": ("DSL", "Fiber optic", "No"),
    "Contract": ("Month-to-month", "One year", "Two year"),
    "PaymentMethod": ("Bank transfer (automatic)", "Credit card (automatic)", "Electronic check", "Mailed check"),
}
TENURE_BANDS = {"0-12": (0, 12), "13-24": (13, 24), "25-48": (25, 48), "49+": (49, math.inf)}


def churn_features(table: pd.DataFrame, high_charge: float) -> pd.DataFrame:
    """The 40 inputs. Each needs only its own row and the `high_charge` cut-off."""

    def yes(column: str) -> pd.Series:
        return table[column].eq("Yes").astype(int)

    def three_level(column: str) -> pd.Series:
        return table[column].map({"No": 0, "No phone service": 1, "No internet service": 1, "Yes": 2})

    months, monthly = table["tenure"], table["MonthlyCharges"]
    # Customers in their first month have a blank total.
    total = pd.to_numeric(table["TotalCharges"], errors="coerce").fillna(monthly)
    services = sum(yes(c) for c in ("PhoneService", "MultipleLines", *INTERNET_ADD_ONS))
    rolling = table["Contract"].eq("Month-to-month").astype(int)

    out = {
        "gender": table["gender"].eq("Male"),
        "SeniorCitizen": table["SeniorCitizen"],
        "Partner": yes("Partner"),
        "Dependents": yes("Dependents"),
        "tenure": months,
        "PhoneService": yes("PhoneService"),
        **{c: three_level(c) for c in ("MultipleLines", *INTERNET_ADD_ONS)},
        "PaperlessBilling": yes("PaperlessBilling"),
        "MonthlyCharges": monthly,
        "TotalCharges": total,
        "spend_per_month": total / (months + 1),
        "service_count": services,
        "is_month_to_month": rolling,
        "is_fiber": table["InternetService"].eq("Fiber optic"),
        "is_paperless": yes("PaperlessBilling"),
        "lives_alone": (yes("Partner") + yes("Dependents")).eq(0),
        "high_charge": monthly > high_charge,
        "tenure_per_charge": months / (monthly + 1),
        "charge_per_service": monthly / (services + 1),
        "stability": yes("Partner") + yes("Dependents") + (1 - rolling) + (months > 24),
    }
    for column, levels in ONE_HOT_LEVELS.items():
        out |= {f"{column}={level}": table[column].eq(level) for level in levels}
    out |= {f"tenure_band={name}": months.between(*band) for name, band in TENURE_BANDS.items()}
    return pd.DataFrame(out).astype(np.float64)
