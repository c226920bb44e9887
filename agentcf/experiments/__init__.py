"""One file for each thing that a run can measure."""
