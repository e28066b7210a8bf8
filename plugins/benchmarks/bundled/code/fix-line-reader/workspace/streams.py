def read_lines(chunks):
    """Yield the lines of an endless or finite UTF-8 byte stream as they arrive, without their LF or CRLF."""
    for chunk in chunks:
        yield from chunk.decode().splitlines()
