"""Text for shipping labels."""


def address(name, street, city):
    return "\n".join([name.upper(), street, city])


def warning(is_fragile):
    if is_fragile:
        return f"HANDLE WITH CARE"
    return ""
