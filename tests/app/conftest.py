import pytest

from wizard.app.installing.install import install
from wizard.app.installing.review import review
from wizard.hosts.cancellation import Cancellation


@pytest.fixture
def build(context, this_machine, tiny_recipe):
    def build(
        folder=None, *, recipe=tiny_recipe, replace=False, emit=None, cancellation=None, context=context
    ):
        reviewed = review(context, this_machine, recipe, folder and str(folder), replace=replace)
        return install(context, reviewed, emit or (lambda event: None), cancellation or Cancellation())

    return build
