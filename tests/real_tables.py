"""The real tables that some tests use when they are present, and each one's target."""

TARGETS = {
    "adult.csv.gz": "income",
    "airline_satisfaction.csv.gz": "satisfaction",
    "bank.csv": "y",
    "colon_alon.csv": "tissue",
    "german_credit.csv": "class",
    "letter.csv": "lettr",
    "mammography.csv": "class",
    "parkinsons.csv": "status",
    "spambase.csv": "type",
    "telco_churn.csv": "Churn",
    "titanic.csv": "Survived",
    "winequality-white.csv": "quality",
}
AS_SAVED = {
    "取引データ.csv": "格付",
    "お札.csv": "真偽",
    "breast-cancer-wisconsin.data": "last",
    "data.csv": "diagnosis",
    "heart_scale": None,
    "Raisin_Dataset.xlsx": "Class",
    "Raisin_Dataset_CSV.csv": "Class",
    "vote.arff": "Class",
    "wine_italy.csv": "class",
}
