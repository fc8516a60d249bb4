"""Several checkouts of one unedited project, whose tests know which one they are in."""

from support.twins import INJECT


def pair(machine, body, **settings):
    """Two checkouts. {WHO} in a job's arguments is the checkout's name."""
    return [machine.checkout(body, name, enable=None, options=[INJECT], **settings) for name in "ab"]


def start(checkout, *options, env=None, **settings):
    return checkout.start_ctest(*options, env={"WHO": checkout.source.name, **(env or {})}, **settings)
