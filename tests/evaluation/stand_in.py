"""A model whose answers a test chooses."""

from segmenter.model.evidence import Evidence
from segmenter.profiles import open_profiles
from segmenter.records import Output, Prediction
from segmenter.runtime import Runtime


class StandIn:
    """`answer(protein, target, stage)` gives probabilities. `seen` lists the proteins that it was run on."""

    name, label, runtime = "stand-in", "stand-in@1", Runtime()

    def __init__(self, targets, answer, stages=("lem", "hmm"), needs_profile=False):
        self._targets = {target.name: target for target in targets}
        self._answer, self._stages = answer, stages
        self.targets, self.needs_profile, self.seen = tuple(self._targets), needs_profile, []

    def choose_targets(self, names):
        return tuple(self._targets[name] for name in (self.targets if "all" in names else names))

    def reads_templates(self):
        return False

    def evidence(self, jobs, **sources):
        return Evidence(open_profiles(self.name, self.needs_profile, **sources), None)

    def trace_many(self, proteins, jobs, targets):
        for protein in proteins:
            self.seen.append(protein)
            yield {stage: self._prediction(protein, targets, stage) for stage in self._stages}

    def _prediction(self, protein, targets, stage):
        answers = [(target, self._answer(protein, target, stage)) for target in self.choose_targets(targets)]
        outputs = [Output(target, target.decode(values.argmax(axis=1)), values) for target, values in answers]
        return Prediction.of(protein, outputs)
