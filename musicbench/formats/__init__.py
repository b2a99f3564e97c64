"""Prediction and annotation files as the field's tools write them. One `Form` a kind of answer."""
