"""Fine-tuning, on TRL, PEFT and Accelerate. Importing anything here loads torch."""
