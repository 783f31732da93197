"""The one step that attaches to proteins what is looked up for them: a profile, and templates."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from segmenter.cascade.recipe import Recipe
from segmenter.errors import InputError, ModelError
from segmenter.io.entries import Skipped, passing
from segmenter.model.bundled import bundled_libraries
from segmenter.model.parallel import in_groups, ordered_map
from segmenter.profiles import AnyProfileSource, check_use_of_profiles
from segmenter.profiles.files import profile_of_alignment
from segmenter.records import Protein
from segmenter.runtime import Choices, Runtime, count_threads
from segmenter.templates import TemplateSearch


@dataclass(frozen=True)
class Evidence:
    """Where one run looks. Profiles are attached as proteins are read, since some proteins may have none."""

    profiles: AnyProfileSource | None
    templates: TemplateSearch | None
    threads: int | None = None

    def attach_many(
        self,
        proteins: Iterable[Protein],
        then: Callable[[list[Protein]], list[Any]],
        *,
        on_skip: Callable[[Skipped], None] | None,
        check: Callable[[Protein], Protein],
        task: tuple[int, int],
    ) -> Iterator[Any]:
        """What `then` makes of each group of proteins with their evidence, lazily and in order.

        `then` runs in the thread that searched, so that a run never uses more threads than it was given.
        `check` sees each protein once it has its profile, and one that is refused goes to `on_skip`.
        `task` is the residues in a group, and the groups that are queued for each thread.
        """
        if self.profiles:
            proteins = self.profiles.attach_many(proteins, on_skip)
        if self.templates:
            self.templates.prepare()  # here, where an interrupt can stop it
        search = self.templates.attach if self.templates else list
        groups = in_groups(passing(check, proteins, on_skip), task[0])
        return ordered_map(lambda group: then(search(group)), groups, count_threads(self.threads), task[1])


def template_search(
    model_name: str, recipe: Recipe, choices: Choices, runtime: Runtime
) -> TemplateSearch | None:
    """None for a recipe without templates. Raises ModelError if that would ignore the choices."""
    if recipe.templates:
        checksum = recipe.templates.library
        return TemplateSearch(bundled_libraries().get(checksum), checksum, choices, runtime)
    if choices.own_templates or choices.max_identity is not None:
        flag = "--templates" if choices.own_templates else "--max-identity"
        raise ModelError(f"the model {model_name} reads no templates and would ignore {flag}; leave it out")
    return None


def with_given_profile(
    protein: Protein, profile: Any, model_name: str, needs_profile: bool, has_database: bool
) -> Protein:
    """`profile` is a Biopython alignment, or an array of scores."""
    from Bio.Align import Alignment, MultipleSeqAlignment

    check_use_of_profiles(model_name, needs_profile, True, has_database)
    if isinstance(profile, Alignment | MultipleSeqAlignment):
        return profile_of_alignment(profile, protein)
    try:
        return replace(protein, profile=np.asarray(profile, dtype=np.float32))
    except (TypeError, ValueError) as error:
        raise InputError("a profile must be a path, a Biopython alignment or an array of scores") from error
