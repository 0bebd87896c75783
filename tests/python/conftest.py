"""Keeps the tests, and the commands that they run, away from the rates in the user's own cache."""

import os

os.environ["SNMF_RATES"] = ""
