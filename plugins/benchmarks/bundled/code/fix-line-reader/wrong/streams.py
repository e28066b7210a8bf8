def read_lines(chunks):
    """Yield the lines of an endless or finite UTF-8 byte stream as they arrive, without their LF or CRLF."""
    rest = ""
    for chunk in chunks:
        *lines, rest = (rest + chunk.decode()).split("\n")
        for line in lines:
            yield line.removesuffix("\r")
    if rest:
        yield rest
