from sumgate.files.documents import read_documents


def sources_in(path, chunk_bytes=4000, data=None):
    """The sources of the chunks of a file that holds one document."""
    [document] = read_documents(str(path), data, warn=print)
    return [chunk["source"] for chunk in document.chunks({}, chunk_bytes)]
