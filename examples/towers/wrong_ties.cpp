// It takes an equal tower for a taller one.
#include <cstdio>
#include <vector>

int main() {
    int n, tallest = 0;
    std::scanf("%d", &n);
    std::vector<int> height(n), visible;
    long long distances = 0;
    for (int i = 0; i < n; i++) {
        std::scanf("%d", &height[i]);
        while (!visible.empty() && height[visible.back()] < height[i]) visible.pop_back();
        if (visible.empty()) tallest++;
        else distances += i - visible.back();
        visible.push_back(i);
    }
    std::printf("%d %lld\n", tallest, distances);
}
