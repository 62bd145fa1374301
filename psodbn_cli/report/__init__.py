"""Tables, figures and pages of finished work. It reads run folders, and nothing else."""
