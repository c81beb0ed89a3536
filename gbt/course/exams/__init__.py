"""Exam questions that can be worked by hand. Each file draws the questions of one topic."""
