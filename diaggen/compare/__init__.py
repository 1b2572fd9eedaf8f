"""Two traces: their arrays and layouts, the verdict on the outputs, and the suspects."""
