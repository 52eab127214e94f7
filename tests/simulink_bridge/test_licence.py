import pytest

from simtune_bridge.licence import refusal_in


@pytest.mark.parametrize(
    ("text", "permanent"),
    [
        ("License checkout failed.\nLicense Manager Error -4", False),
        ("License Manager Error -15\nLicensing error: -15,570. System Error: 115", False),
        ("MathWorks Licensing Error 96", False),
        ("MathWorks Licensing Error 5001", False),
        ("Unable to check out the Simscape license", False),
        ("License Manager Error -5\nLicense Manager Error -4", False),  # two licence files
        ("LICENSE MANAGER ERROR -10", True),
        ("License checkout failed.\nLicense Manager Error -9\nLicensing error: -9,57.", True),
        ("MathWorks Licensing Error 1", True),
    ],
)
def test_refusals(text, permanent):
    assert refusal_in(text).permanent is permanent


@pytest.mark.parametrize("text", ["Undefined variable 'license_plate'", "Error -4 in the solver"])
def test_other_errors(text):
    assert refusal_in(text) is None
