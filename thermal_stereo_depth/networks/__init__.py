"""FADNet, PSMNet and EmberNet behind one interface, and the files that hold them."""
