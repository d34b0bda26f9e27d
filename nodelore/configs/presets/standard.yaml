# Every stage, on small embedded models. These are the defaults.
{}
