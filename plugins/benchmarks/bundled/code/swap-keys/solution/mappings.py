def swap_keys(mapping):
    return {value: key for key, value in mapping.items()}
