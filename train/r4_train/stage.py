"""Train: fits a ranking model on past visits, and puts it in use if it is better."""

from collections.abc import Iterable

from r4_common import keys
from r4_common.gate import Gate
from r4_common.stage import Outcome, Run, Stage


def _work(run: Run) -> Iterable[Outcome]:
    from r4_train.work import train

    return train(run)


STAGE = Stage("train", Gate("there is no new feedback", watches=(keys.FEEDBACK,)), _work, units=("visits", "promoted"))
