import torch
from torch import Tensor, nn
from torch.nn import functional


class ConvNet(nn.Module):
    def __init__(self, channels: int, height: int, width: int, classes: int = 2) -> None:
        super().__init__()
        self.conv1 = nn.Conv2d(channels, 50, 5, stride=2)
        self.conv2 = nn.Conv2d(50, 100, 7, stride=2)
        self.fc1 = nn.Linear(self.get_output_shape(channels, height, width), 120)
        self.fc2 = nn.Linear(120, 100)
        self.fc3 = nn.Linear(100, classes)

    def get_output_shape(self, channels: int, height: int, width: int) -> int:
        return self.features(torch.zeros(1, channels, height, width)).numel()

    def features(self, images: Tensor) -> Tensor:
        x = functional.max_pool2d(self.conv1(images), 2).relu()
        return functional.max_pool2d(self.conv2(x), 2).relu()

    def forward(self, images: Tensor) -> Tensor:
        x = self.fc1(self.features(images).flatten(1)).relu()
        return functional.log_softmax(self.fc3(self.fc2(x).relu()), dim=1)
