"""Label Studio, spreadsheets, verdicts and agreement."""
