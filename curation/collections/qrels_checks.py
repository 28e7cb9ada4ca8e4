"""What is amiss between a collection's judgements and its queries and documents."""

from collections.abc import Iterator

from curation.collections.reading import Collection
from curation.core.errors import some


def warnings_about(collection: Collection) -> Iterator[str]:
    """Describe the faults. They are no errors, since published collections have them and their tools score them."""
    topics = {topic.id: topic for topic in collection.topics}
    if unasked := [query for query in collection.qrels if query not in topics]:
        yield f"{len(unasked)} judged queries are not among the queries, and are not scored: {some(unasked)}."
    absent = []
    own = []
    for topic in topics.values():
        for document, grade in collection.qrels.get(topic.id, {}).items():
            if grade < collection.relevance_level:
                continue
            if document not in collection.documents.get(topic.scope, {}):
                absent.append(f"{document} (for {topic.id})")
            elif document == topic.excluded:
                own.append(topic.id)
    if absent:
        yield f"{len(absent)} relevant documents are not in the corpus, and count as not found: {some(absent)}."
    if own:
        yield f"{len(own)} queries have their own document as an answer, which is never ranked: {some(own)}."
