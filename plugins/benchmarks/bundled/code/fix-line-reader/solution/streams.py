def read_lines(chunks):
    """Yield the lines of an endless or finite UTF-8 byte stream as they arrive, without their LF or CRLF."""
    rest = b""
    for chunk in chunks:
        *lines, rest = (rest + chunk).split(b"\n")
        for line in lines:
            yield line.removesuffix(b"\r").decode()
    if rest:
        yield rest.decode()
