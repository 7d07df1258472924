// It walks left from every tower.
#include <cstdio>
#include <vector>

int main() {
    int n, tallest = 0;
    std::scanf("%d", &n);
    std::vector<int> height(n);
    long long distances = 0;
    for (int i = 0; i < n; i++) {
        std::scanf("%d", &height[i]);
        int j = i - 1;
        while (j >= 0 && height[j] <= height[i]) j--;
        if (j < 0) tallest++;
        else distances += i - j;
    }
    std::printf("%d %lld\n", tallest, distances);
}
