"""KerasTuner searches, and paired studies."""
