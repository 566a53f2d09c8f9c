Print("any ending");
