"""Running the cascades of a model on a group of proteins that already have their evidence."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import cast

from numpy.typing import NDArray

from segmenter.alphabet import UNKNOWN, encode_residues
from segmenter.cascade.cascade import Cascade, Posteriors
from segmenter.cascade.decisions import Decision, decide, joined, most_probable
from segmenter.cascade.recipe import Plan
from segmenter.cascade.windows import RESIDUE_TRACK, Layout, template_track
from segmenter.hmm.topology import SIGNAL, STRAND, Topology, TypeDecoder, later_starts
from segmenter.model.fitted import Fitted
from segmenter.records import Prediction, Protein
from segmenter.records.prediction import missing_ends
from segmenter.runtime import Choices, Runtime
from segmenter.targets.topology import TOPOLOGY

FINAL_STAGE, WITHOUT_TEMPLATES = "hmm", "hmm without templates"
_MOST_HELIX_IN_A_BARREL = 0.35  # the mean probability of helix along its strands


def needed_cascades(fitted: Fitted, names: Sequence[str]) -> dict[str, Cascade]:
    """Those that others rest on run first, asked for or not, so that no result depends on the request."""
    plans = [fitted.cascades[name].plan for name in names]
    first = [plan.own.within for plan in plans]
    # Topology asks for three states itself, and only for the few chains that it takes for barrels.
    first += [plan.own.constrained_by for plan in plans if not plan.own.calls]
    return {name: fitted.cascades[name] for name in (*first, *names) if name}


class Run:
    """The cascades that the targets `names` need, run on one group of proteins."""

    def __init__(
        self,
        fitted: Fitted,
        names: Sequence[str],
        runtime: Runtime,
        choices: Choices,
        proteins: list[Protein],
    ) -> None:
        self._names, self._choices, self._proteins = names, choices, proteins
        self._fitted, self._runtime = fitted, runtime
        self._cascades = needed_cascades(fitted, names)
        self._layout = layout = Layout([len(protein.sequence) for protein in proteins])
        wanted = frozenset().union(*(cascade.plan.tracks for cascade in self._cascades.values()))
        tracks = fitted.tracks(wanted, proteins, layout, runtime)
        codes = encode_residues("".join(protein.sequence for protein in proteins))
        # For each target: every machine's probabilities, and the LEM's.
        self._plain = {
            name: each.run(tracks, layout, codes == UNKNOWN) for name, each in self._cascades.items()
        }
        self._templated: dict[str, tuple[NDArray, Posteriors]] = {}
        stages = {name: each.template_stage for name, each in self._cascades.items() if each.template_stage}
        if stages and choices.templates:
            tracks, covered = template_track(proteins, layout)
            tracks[RESIDUE_TRACK] = layout.track(codes)
            for name, stage in stages.items():
                self._templated[name] = stage.run(tracks, layout, covered, self._plain[name][1])

    def posteriors(self, name: str) -> list[Posteriors]:
        """Each chain's, from the LEM and without templates."""
        return self._layout.split(self._plain[name][1])

    def predictions(self, label: str) -> list[Prediction]:
        decisions = self._decisions(self._plain | self._templated)
        columns = [decisions[name].outputs(self._layout) for name in self._names]
        return [
            Prediction.of(protein, outputs, label)
            for protein, *outputs in zip(self._reported_proteins(), *columns, strict=True)
        ]

    def traces(self, label: str) -> list[dict[str, Prediction]]:
        """For each protein, its prediction after each stage, of those targets that have that stage."""
        cascades = {name: self._cascades[name] for name in self._names}
        stages: dict[str, dict[str, Decision]] = {}

        def add(plans: dict[str, Plan], runs: dict[str, tuple[NDArray, Posteriors]], lem: str) -> None:
            machines = [
                (title, name, runs[name][0][:, index])
                for name, plan in plans.items()
                for index, title in enumerate(plan.machine_names)
            ]
            for title, name, values in machines + [(lem, name, runs[name][1]) for name in plans]:
                stages.setdefault(title, {})[name] = most_probable(cascades[name].plan, values.astype(float))

        add({name: cascade.plan for name, cascade in cascades.items()}, self._plain, "lem")
        templated = {name: each.template_stage.plan for name, each in cascades.items() if each.template_stage}
        if templated and self._choices.templates:
            plain = self._decisions(self._plain)
            stages[WITHOUT_TEMPLATES] = {name: plain[name] for name in templated}
            add(templated, self._templated, "lem with templates")
        final = self._decisions(self._plain | self._templated)
        stages[FINAL_STAGE] = {name: final[name] for name in cascades}
        outputs = {
            title: list(zip(*(each.outputs(self._layout) for each in decisions.values()), strict=True))
            for title, decisions in stages.items()
        }
        return [
            {title: Prediction.of(protein, by_protein[index], label) for title, by_protein in outputs.items()}
            for index, protein in enumerate(self._reported_proteins())
        ]

    def _decisions(self, runs: dict[str, tuple[NDArray, Posteriors]]) -> dict[str, Decision]:
        decisions: dict[str, Decision] = {}
        for name, cascade in self._cascades.items():
            if cascade.plan.own.calls:
                decisions[name] = self._topologies
            else:
                decisions[name] = decide(cascade, runs[name][1], self._layout, decisions)
        return decisions

    @cached_property
    def _topologies(self) -> Decision:
        chains = zip(self._proteins, self.posteriors(TOPOLOGY.name), strict=True)
        return joined(self._cascades[TOPOLOGY.name].plan, [self._topology(*chain) for chain in chains])

    def _topology(self, protein: Protein, posteriors: Posteriors) -> Topology:
        cascade, organism = self._cascades[TOPOLOGY.name], self._choices.organism
        decoder = cast(TypeDecoder, cascade.decoder)
        never = (SIGNAL,) if missing_ends(protein) in ("N", "both") else ()
        found = decoder.call(protein.sequence, posteriors, organism, never)
        for start in later_starts(protein.sequence, posteriors, found) if never else ():
            profile = None if protein.profile is None else protein.profile[start:]
            rest = Protein(protein.id, protein.sequence[start:], profile=profile)
            if (later := self._topology(rest, self._alone(TOPOLOGY.name, rest))).confirms_its_start:
                return later.after(start)
        if (structure := cascade.plan.own.constrained_by) and (strands := found.labels == STRAND).any():
            helix = self._fitted.cascades[structure].plan.learned.classes.index("H")
            if self._alone(structure, protein)[strands, helix].mean() > _MOST_HELIX_IN_A_BARREL:
                return decoder.call(protein.sequence, posteriors, organism, (*never, STRAND))
        return found

    def _alone(self, name: str, protein: Protein) -> Posteriors:
        """One more run, of one target on one chain."""
        run = Run(self._fitted, [name], self._runtime, Choices(templates=False), [protein])
        return run.posteriors(name)[0]

    def _reported_proteins(self) -> list[Protein]:
        """Without the templates' features, which are several times as large as a prediction."""
        return [
            replace(protein, templates=replace(found, features=None))
            if (found := protein.templates) and found.hits
            else protein
            for protein in self._proteins
        ]
