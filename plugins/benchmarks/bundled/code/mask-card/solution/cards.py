def mask_card(number):
    return number[-4:].rjust(len(number), "*")
