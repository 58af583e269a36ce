package election

var Bully, Ring, YoYo = bullyWorkload, ringWorkload, yoyoWorkload
