package home

import "os"

// userStateDir is %LocalAppData%, which does not roam to other machines.
func userStateDir() (string, error) { return os.UserCacheDir() }
