"""The worked example of the worker's prompt. No answer is to repeat it."""

EXAMPLE_NAME = "Quillmere"
"""An invented name, which shows when the example leaks into an answer."""

EXAMPLE_SOURCE = (
    f"The {EXAMPLE_NAME} ferry has been out of service since a storm damaged its ramp last "
    "winter. After a long debate, the harbour board voted on Tuesday to repair the boat rather "
    "than buy a new one. Several members said that they had hoped for a larger vessel. Crossings "
    "should start again in the autumn, and until then a bus will take passengers around the bay. "
    "The board also thanked the volunteers who cleared the beach."
)
EXAMPLE_HEADLINE = f"{EXAMPLE_NAME} ferry to be repaired"
EXAMPLE_POINTS = [
    "The board chose repair over replacement.",
    "Crossings resume in autumn.",
    "A bus runs meanwhile.",
]
