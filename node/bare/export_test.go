package bare

var Connect, Echo, Stream = connectWorkload, echoWorkload, streamWorkload
