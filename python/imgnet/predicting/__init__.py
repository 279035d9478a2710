"""Using a trained model: on images and video, drawn, or exported."""
