# psodbn search configs/rfid.yaml
# Locates RFID tags in a simulated warehouse, with the default method.
# For your own wide table or read log, add --set dataset.path=FILE.
mode: rfid

dataset:
  builtin: warehouse

# The defaults. The publication's room and radio are not known, so these are ours.
simulator:
  room: [10, 10, 4]  # m; two numbers make it 2-D
  readers: 4  # a count, or places such as [[0, 0, 0], [10, 0, 4], [10, 10, 0], [0, 10, 4]]
  mounts: [ceiling, walls]  # where `psodbn place` may put them, or a list of mounting points
  spacing: 1  # m between reference points
  samples: 3  # fingerprints at each
  test_tags: 500  # anywhere in the room
  power: -40  # dBm at 1 m
  exponent: 2.2  # of the path loss
  sigma: 2  # dB of shadowing in one read
  reads: 10  # averaged in a fingerprint
  sensitivity: -90  # dBm; a weaker signal is not heard
