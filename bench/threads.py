"""How much each library gains from more threads."""

import pandas as pd

from bench.__main__ import CASES
from bench.contenders import boosters
from bench.measure import measure, options


def main() -> None:
    run = options(__doc__, ["hist", "leafwise", "small", "exact"])
    counts = [own for own in (1, 2, 4, 8, 16, 32, 64) if own <= run.threads]
    for case in (CASES[name] for name in run.cases):
        data, seconds = case.load(), {}
        for count in counts:
            makers = boosters(count, **case.shape | {"rounds": case.shape.get("rounds", 100) // 2})
            makers = {name: makers[name] for name in ("gbt", *case.peers[:2])}
            seconds[count] = measure(data, makers, count, run.repeats)["seconds"]
        table = pd.DataFrame(seconds).rename_axis(columns="threads")
        both = pd.concat({"seconds": table, "speed-up": table.rdiv(table[1], axis=0)})
        print(f"\n{case.title}, with half the rounds\n{both.round(2)}", flush=True)


if __name__ == "__main__":
    main()
