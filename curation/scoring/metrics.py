"""The file-level metrics of one ranking."""

import math
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from weakref import WeakKeyDictionary

from curation.corpus.snapshot import Chunk, Document, Snapshot
from curation.retrieval.words import count_tokens
from curation.samples.sample import Span
from curation.scoring.records import Metrics, Ranks

CUTOFFS = (5, 10, 20)
TOP_FILES = 20
CHAR_BUDGET = 8_000
TOKEN_BUDGETS = (4_000, 8_000, 16_000, 32_000)
ACCURACY_CUTOFFS = (1, 3, 5, 10)
LINE_BUDGET_TOKENS = 8_000
LINE_RECALL = f"line_recall@{LINE_BUDGET_TOKENS}_tokens"
SELECTIVE_SUCCESS = "selective_success@20"

# Stands for counting a file's tokens anew for each ranking that it is near the top of.
_token_counts: WeakKeyDictionary[Document, int] = WeakKeyDictionary()


def ranks_of(paths: Iterable[str], ranking: Sequence[str]) -> Ranks:
    places = {path: place for place, path in enumerate(ranking, 1)}
    return {path: places.get(path) for path in paths}


def rank_metrics(gold_ranks: Mapping[str, int | None], ranked: int) -> Metrics:
    """What follows from the gold files' ranks alone, in a ranking of `ranked` files."""
    ranks = [rank for rank in gold_ranks.values() if rank]
    # How many gold files are among the top k.
    found = {k: sum(rank <= k for rank in ranks) for k in range(1, TOP_FILES + 1)}
    metrics = {
        "MRR": 1 / min(ranks) if ranks else 0.0,
        "coverage_auc@20": sum(found.values()) / len(gold_ranks) / TOP_FILES,
        SELECTIVE_SUCCESS: float(found[TOP_FILES] > 0),
    }
    for k in CUTOFFS:
        shown = min(k, ranked)
        recall = found[k] / len(gold_ranks)
        precision = found[k] / shown if shown else 0.0
        metrics[f"Recall@{k}"] = recall
        metrics[f"Precision@{k}"] = precision
        metrics[f"F0.5@{k}"] = _f_half(precision, recall)
        metrics[f"irrelevant_files@{k}"] = float(shown - found[k])
    return metrics


def accuracy_metrics(gold_ranks: Mapping[str, int | None]) -> Metrics:
    """Acc@k: whether all gold files are in the top k."""
    worst_rank = max(rank or math.inf for rank in gold_ranks.values())
    return {f"Acc@{k}": float(worst_rank <= k) for k in ACCURACY_CUTOFFS}


def _f_half(precision: float, recall: float) -> float:
    """The F-score that weighs precision twice as much as recall."""
    if not recall:
        return 0.0
    return 1.25 * precision * recall / (0.25 * precision + recall)


def hard_negative_metrics(
    negative_ranks: Mapping[str, int | None], gold_ranks: Mapping[str, int | None]
) -> Metrics:
    """How many hard negatives are in the top k, and whether one outranks all gold."""
    ranks = [rank for rank in negative_ranks.values() if rank]
    metrics = {f"hard_negative_hits@{k}": float(sum(rank <= k for rank in ranks)) for k in CUTOFFS}
    if negative_ranks:
        best_gold = min(filter(None, gold_ranks.values()), default=math.inf)
        metrics["hard_negative_first"] = float(any(rank < best_gold for rank in ranks))
    return metrics


def within_budget(chunks: Iterable[tuple[str, Chunk]]) -> list[tuple[str, Chunk]]:
    """Ranked chunks until the next would pass the budget. The first always fits."""
    taken: list[tuple[str, Chunk]] = []
    spent = 0
    for path, chunk in chunks:
        spent += len(chunk.text)
        if taken and spent > CHAR_BUDGET:
            break
        taken.append((path, chunk))
    return taken


def context_metrics(gold: Collection[str], taken: Sequence[tuple[str, Chunk]]) -> Metrics:
    """How much of the text within the budget is gold."""
    paths = {path for path, _ in taken}
    total = sum(len(chunk.text) for _, chunk in taken)
    useful = sum(len(chunk.text) for path, chunk in taken if path in gold)
    share = useful / total if total else 0.0
    return {
        "gold_coverage@8k": len(paths.intersection(gold)) / len(gold),
        "gold_token_ratio@8k": share,
        "context_efficiency@8k": share,
        "context_pollution_tokens@8k": float(total - useful),
        "redundancy@8k": (len(taken) - len(paths)) / len(taken) if taken else 0.0,
    }


def line_metrics(gold: Sequence[Span], taken: Sequence[tuple[str, Chunk]]) -> Metrics:
    """How many of the gold lines the chunks within the budget cover. Empty where a sample has no spans."""
    if not _merged(gold):
        return {}
    recall, precision = line_overlap(
        gold, [Span(path, chunk.start_line, chunk.end_line) for path, chunk in taken]
    )
    return {"line_recall@8k": recall, "line_precision@8k": precision}


def line_overlap(gold: Sequence[Span], read: Sequence[Span]) -> tuple[float, float]:
    """Recall and precision, on sets of lines."""
    wanted = _line_count(_merged(gold))
    shown = _line_count(_merged(read))
    overlap = wanted + shown - _line_count(_merged([*gold, *read]))
    return overlap / wanted if wanted else 0.0, overlap / shown if shown else 0.0


def blocks_among(taken: Sequence[tuple[str, Chunk]]) -> list[Span]:
    distinct = dict.fromkeys(taken)
    return [Span(path, chunk.start_line, chunk.end_line) for path, chunk in distinct if chunk.kind != "file"]


def block_metrics(gold: Sequence[Span], predicted: Sequence[Span]) -> Metrics:
    """How well the blocks match, where two that share a line do. Empty where a sample has no gold blocks."""
    if not gold:
        return {}
    matched = sum(any(_share_a_line(block, other) for other in predicted) for block in gold)
    right = sum(any(_share_a_line(block, other) for other in gold) for block in predicted)
    recall = matched / len(gold)
    precision = right / len(predicted) if predicted else 0.0
    return {
        "block_recall@8k": recall,
        "block_precision@8k": precision,
        "block_f1@8k": f1(precision, recall),
        "block_f0.5@8k": _f_half(precision, recall),
        "gold_blocks": float(len(gold)),
        "predicted_blocks": float(len(predicted)),
        "matched_blocks": float(matched),
    }


def f1(precision: float, recall: float) -> float:
    return 2 * precision * recall / (precision + recall) if precision + recall else 0.0


def _share_a_line(first: Span, second: Span) -> bool:
    return (
        first.path == second.path
        and first.start_line <= second.end_line
        and second.start_line <= first.end_line
    )


def budgeted_line_recall(
    gold: Sequence[Span], chunks: Iterable[tuple[str, Chunk]], snapshot: Snapshot
) -> Metrics:
    """The share of gold lines that are read when the ranked chunks are read, line by line, until the budget ends."""
    wanted = _merged(gold)
    if not wanted:
        return {}
    found = 0
    spent = 0
    for path, number, line in _distinct_lines(chunks, snapshot):
        # The line break costs a token too.
        spent += count_tokens(line) + 1
        if spent > LINE_BUDGET_TOKENS:
            break
        found += any(span.path == path and span.start_line <= number <= span.end_line for span in wanted)
    return {LINE_RECALL: found / _line_count(wanted)}


def _distinct_lines(
    chunks: Iterable[tuple[str, Chunk]], snapshot: Snapshot
) -> Iterator[tuple[str, int, str]]:
    """Each line's path, number and text. The text is the file's own, since a chunk's may be cut short."""
    seen = set()
    for path, chunk in chunks:
        if path not in snapshot.files:
            continue
        text = snapshot.files[path].lines(chunk.start_line, chunk.end_line).text
        for number, line in enumerate(text.split("\n"), chunk.start_line):
            if (path, number) not in seen:
                seen.add((path, number))
                yield path, number, line


def yield_metrics(gold: Collection[str], ranking: Sequence[str], snapshot: Snapshot) -> Metrics:
    """BCY: the share of gold files of which any content fits when the top files are packed into a token budget."""
    top = [path for path in ranking[:TOP_FILES] if path in snapshot.files]
    # Where each gold file's content starts, in tokens.
    gold_starts = []
    spent = 0
    # Counting stops at the last gold file, since what follows it cannot matter.
    while any(path in gold for path in top) and spent < max(TOKEN_BUDGETS):
        path = top.pop(0)
        content_tokens = _token_count(snapshot.files[path])
        spent += count_tokens(f"### {path}")
        if path in gold and content_tokens:
            gold_starts.append(spent + 1)
        spent += content_tokens + 1
    return {
        f"BCY@{budget}": sum(start <= budget for start in gold_starts) / len(gold) for budget in TOKEN_BUDGETS
    }


def _token_count(document: Document) -> int:
    if document not in _token_counts:
        _token_counts[document] = count_tokens(document.head.text)
    return _token_counts[document]


def _merged(spans: Sequence[Span]) -> list[Span]:
    """The same lines, as spans that do not overlap."""
    merged: list[Span] = []
    for span in sorted(span for span in spans if span.start_line <= span.end_line):
        if merged and merged[-1].path == span.path and span.start_line <= merged[-1].end_line:
            merged[-1] = merged[-1]._replace(end_line=max(merged[-1].end_line, span.end_line))
        else:
            merged.append(span)
    return merged


def _line_count(spans: Sequence[Span]) -> int:
    return sum(span.end_line - span.start_line + 1 for span in spans)
