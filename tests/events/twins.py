"""Slow, obvious versions of the kernels, on one case at a time."""

import re
from itertools import groupby, pairwise

import numpy as np


def moving_average(x, width):
    padded = np.pad(x, width // 2, mode="edge")
    return np.array([padded[at : at + width].mean() for at in range(len(x))])


def slope(t, x, width):
    if len(x) == 1:
        return np.zeros(1)
    result = []
    for at in range(len(x)):
        left = max(at - max(width // 2, 1), 0)
        right = min(max(at + width // 2, left + 1), len(x) - 1)
        result.append((x[right] - x[left]) / (t[right] - t[left]))
    return np.array(result)


def view(t, x, scale, order):
    x = moving_average(x, scale)
    for _ in range(order):
        x = slope(t, x, scale)
    return x


def _swings(x):
    steps = [(np.sign(b - a), at) for at, (a, b) in enumerate(pairwise(x)) if abs(b - a) > 1e-11]
    for sign, run in groupby(steps, lambda step: step[0]):
        frames = [at for _, at in run]
        yield sign, frames[0], frames[-1] + 1


def _moves(t, x, wanted):
    for sign, a, b in _swings(x):
        if sign == wanted:
            size, duration = abs(x[b] - x[a]), t[b] - t[a]
            own = {"start_value": x[a], "end_value": x[b], "size": size, "duration": duration}
            yield a, b, (t[a] + t[b]) / 2, {**own, "steepness": size / duration}


def _turns(t, x, wanted):
    for (sign, a, b), (_, c, d) in pairwise(_swings(x)):
        if sign == wanted:
            left, right = abs(x[b] - x[a]), abs(x[c] - x[d])
            own = {"value": x[b], "prominence": min(left, right), "left_side": left}
            own |= {"right_side": right, "width": t[d] - t[a], "left_width": t[b] - t[a]}
            yield a, d, (t[b] + t[c]) / 2, own


def _stretches(t, x, scale):
    stride = scale // 3 + 1
    for m in range((len(x) - 1) % stride // 2, len(x), stride):
        a, b = max(m - scale, 0), min(m + scale, len(x) - 1)
        own = {"value": x[m], "change_in": x[m] - x[a], "change_out": x[b] - x[m]}
        yield a, b, t[m], {**own, "change": x[b] - x[a], "bulge": x[m] - (x[a] + x[b]) / 2}


def _duration(t, a, b):
    if b + 1 < len(t):
        return t[b + 1] - t[a]
    return t[b] - t[a] + (t[b] - t[b - 1] if b else 0)


def _intervals(t, x, raw, direction):
    allowed, shortest = (1, 3) if direction else (2, 4)
    usual = np.abs(np.diff(x)).mean() if len(x) > 1 else 0
    a = 0
    while a < len(x) - 1:
        good = [a]
        for at in range(a + 1, len(x)):
            flat = abs(x[at] - x[a]) <= 0.2 * usual * (at - a) and abs(x[at] - x[good[-1]]) <= usual
            if np.sign(x[at] - x[at - 1]) == direction if direction else flat:
                good.append(at)
            elif len(good) == 1 or at - a + 1 - len(good) > allowed:
                break
        b = good[-1]
        if b - a + 1 >= shortest:
            own = {"average": raw[a : b + 1].mean(), "duration": _duration(t, a, b)}
            if direction:
                own["gradient"] = np.polyfit(t[a : b + 1], raw[a : b + 1], 1)[0]
            yield a, b, (t[a] + t[b]) / 2, own
        a = max(b, a + 1)


def _extremes(t, x, sign):
    for at in range(1, len(x) - 1):
        if sign * x[at] > max(sign * x[at - 1], sign * x[at + 1]):
            yield at, at, t[at], {"value": x[at]}


def _runs(t, x):
    for value, run in groupby(range(len(x)), lambda at: x[at]):
        frames = list(run)
        if value == 1:
            yield (
                frames[0],
                frames[-1],
                t[frames[0]],
                {"duration": _duration(t, frames[0], frames[-1])},
            )


def _whole(t, x):
    own = {"mean": x.mean(), "minimum": x.min(), "maximum": x.max(), "sd": x.std()}
    own |= {"first_value": x[0], "last_value": x[-1], "duration": t[-1] - t[0]}
    yield 0, len(x) - 1, (t[0] + t[-1]) / 2, own


def _pairs(t, x, early, late):
    def most_prominent(kind):
        turns = list(_turns(t, x, 1 if kind == "peak" else -1))
        return sorted(turns, key=lambda it: -np.float32(it[3]["prominence"]))[:3]

    for a, _, time, first in most_prominent(early):
        for _, b, then, second in most_prominent(late):
            if then > time:
                yield a, b, time, {"gap": then - time, early: first["value"], late: second["value"]}


def _spells(t, x, side, level):
    excess = (x - float(level)) * (1 if side == "above" else -1)
    for inside, run in groupby(range(len(x)), lambda at: excess[at] > 0):
        if inside:
            a, b = (frames := list(run))[0], frames[-1]
            duration = (t[b] + t[min(b + 1, len(t) - 1)] - t[a] - t[max(a - 1, 0)]) / 2
            own = {"duration": duration, "height": excess[frames].max()}
            yield a, b, (t[a] + t[b]) / 2, {**own, "area": excess[frames].mean() * duration}


def _shapes(t, x, digits, scale):
    step, shape = (scale + 1) // 2, list(map(int, digits))
    windows = [x[a : a + 8 * step + 1 : step] for a in range(len(x) - 8 * step)]
    alike = [-1, *(np.corrcoef(it, shape)[0, 1] if it.std() > 1e-9 else 0 for it in windows), -1]
    for a, points in enumerate(windows):
        if alike[a] < alike[a + 1] >= max(alike[a + 2], 0.3):
            own = {"likeness": alike[a + 1], "sd": points.std(), "mean": points.mean()}
            yield a, a + 8 * step, t[a + 4 * step], own


def _rhythms(t, x):
    size = 2 ** (len(x) - 1).bit_length()
    waves = np.exp(-2j * np.pi * np.outer(np.arange(size // 2 + 1), np.arange(len(x))) / size)
    heights = np.abs(waves @ (x - x.mean())) * 2 / len(x)
    for k in range(1, size // 2 if len(x) >= 8 else 0):
        if max(heights[k - 1], 1e-9) < heights[k] >= heights[k + 1]:
            own = {"period": t[-1] / (len(x) - 1) * size / k, "height": heights[k]}
            yield 0, len(x) - 1, t[-1] / 2, {**own, "strength": heights[k] / heights.max()}


def find(kind, t, raw, scale=1, order=0):
    """Events as dicts. `t` starts at 0."""
    x = view(t, raw, scale, order)
    raw = x if order else raw
    kind, side, detail = [*kind.split(), None, None][:3]
    found = {
        "rise": _moves(t, x, 1),
        "fall": _moves(t, x, -1),
        "peak": _turns(t, x, 1),
        "trough": _turns(t, x, -1),
        "stretch": _stretches(t, x, scale),
        "increasing": _intervals(t, x, raw, 1),
        "decreasing": _intervals(t, x, raw, -1),
        "plateau": _intervals(t, x, raw, 0),
        "local_max": _extremes(t, x, 1),
        "local_min": _extremes(t, x, -1),
        "run": _runs(t, x),
        "spell": _spells(t, x, side, detail),
        "shape": _shapes(t, x, detail, scale),
        "rhythm": _rhythms(t, x),
        "peak_then_trough": _pairs(t, x, "peak", "trough"),
        "trough_then_peak": _pairs(t, x, "trough", "peak"),
        "whole": _whole(t, x),
    }[kind]
    return [
        {"start": t[a], "end": t[b], "time": time, "position": time / (t[-1] or 1), **own}
        for a, b, time, own in found
    ]


_CONDITION = re.compile(
    r"(?P<order>slope of |curvature of )?(?P<channel>\w+|\(\w+ [-+] \w+\))"
    r"( smoothed over (?P<scale>\d+))? has (at least (?P<count>\d+) "
    r"(?P<kind>\w+_then_\w+|rise|fall|peak|trough|stretch|plateau|rhythm|spell|shape)"
    r"(e?s| events)?"
    r"(?P<detail> (above|below|like) \S+)?( with |$))?(?P<ranges>.*)"
)


def is_true(text, frame):
    """Evaluate a printed condition on one case, knowing nothing but the text."""
    if width := re.search(r" averaged over (\S+)", text):
        scale = round(float(width[1]) / np.median(np.diff(frame.index)))
        text = text.replace(width[0], f" smoothed over {scale}")
    if " repeats every " in text:
        text = text.replace(" with ", " and ")
        text = text.replace(
            " has a rhythm that repeats every ", " has at least 1 rhythm with period "
        )
    part = _CONDITION.fullmatch(text)
    t = frame.index.to_numpy(dtype=float)
    x = frame.eval(part["channel"]).to_numpy(dtype=float)
    order = {None: 0, "slope of ": 1, "curvature of ": 2}[part["order"]]
    kind = (part["kind"] or "whole") + (part["detail"] or "")
    events = find(kind, t - t[0], x, int(part["scale"] or 1), order)
    limits = [limit.split() for limit in part["ranges"].split(" and ") if limit]
    assert len(limits) <= 3
    for name, *words in limits:
        bounds = {">=": (words[1], "inf"), "<=": ("-inf", words[1])}.get(words[0], words[::2])
        low, high = np.float32(bounds)
        events = [event for event in events if low <= np.float32(event[name]) <= high]
    return len(events) >= int(part["count"] or 1)


def predict_from_rules(rules, frame):
    def weights(text):
        return {name: float(weight) for name, weight in map(str.split, text.split(", "))}

    start, *lines, _ = rules.splitlines()
    scores = weights(start.removeprefix("START "))
    for line in lines[::2]:
        condition, outcome = line.removeprefix("IF ").split(" THEN ")
        if is_true(condition, frame):
            for name, weight in weights(outcome).items():
                scores[name] += weight
    return max(scores, key=lambda name: round(scores[name], 6))
