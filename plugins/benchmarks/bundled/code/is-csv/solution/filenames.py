def is_csv(filename):
    return filename.endswith(".csv")
