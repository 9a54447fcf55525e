"""Weights: `files` opens them, and `filling`, `inferring` or `plain` finds their layers."""
